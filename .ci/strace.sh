# For the test that no command connects anywhere.
if ! command -v strace >/dev/null; then
    $([ "$(id -u)" = 0 ] || echo sudo) sh -c 'apt-get update -qq && apt-get install -qq strace'
fi
