# A real S3-compatible server for the tests of paths in a bucket: SeaweedFS.
uv pip install --quiet s3fs
if [ ! -x .ci/cache/seaweedfs/bin/weed ]; then
    micromamba create --yes --quiet --prefix "$PWD/.ci/cache/seaweedfs" \
        --override-channels --channel conda-forge seaweedfs
fi
export UNBRAID_TEST_SEAWEEDFS="$PWD/.ci/cache/seaweedfs/bin/weed"
