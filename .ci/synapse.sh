# A real Matrix server for the tests of `watch`. It is large and AGPL, so it has its own environment.
if [ ! -x .ci/cache/synapse/bin/synapse_homeserver ]; then
    uv venv --quiet --clear --python python3 .ci/cache/synapse
    uv pip install --quiet --python .ci/cache/synapse/bin/python matrix-synapse
fi
export UNBRAID_TEST_SYNAPSE="$PWD/.ci/cache/synapse/bin/python"
