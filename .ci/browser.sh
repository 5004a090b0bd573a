# For the slow tests of the web inbox and of --to chunks: two browsers, and some libraries.
uv pip install --quiet playwright axe-playwright-python marionette-driver \
    schemathesis langchain-core llama-index-core
if ! command -v chromium >/dev/null || ! command -v firefox-esr >/dev/null; then
    # They need dozens of system libraries, so they cannot live in .ci/cache.
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends chromium firefox-esr fonts-inter >/dev/null
fi
CHROMIUM=$(command -v chromium)
FIREFOX=$(command -v firefox-esr)
export CHROMIUM FIREFOX
