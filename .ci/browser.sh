# For the slow tests of the web inbox and of --to chunks: Chromium, and the libraries they drive.
python -m pip install --quiet playwright schemathesis langchain-core llama-index-core
if ! command -v chromium >/dev/null; then
    # It needs dozens of system libraries, so it cannot live in .ci/cache.
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends chromium fonts-inter >/dev/null
fi
CHROMIUM=$(command -v chromium)
export CHROMIUM
