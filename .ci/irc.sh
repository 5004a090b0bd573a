# A real IRC server for the tests of `watch`: Debian's InspIRCd, unpacked and not installed.
if [ ! -x .ci/cache/inspircd/usr/sbin/inspircd ]; then
    (
        set -e
        mkdir -p .ci/cache/inspircd-debs
        cd .ci/cache/inspircd-debs
        apt-cache show inspircd >/dev/null 2>&1 || apt-get update -qq
        apt-get download inspircd
        for deb in *.deb; do dpkg -x "$deb" ../inspircd; done
        rm -r ../inspircd-debs
    )
fi
export UNBRAID_TEST_INSPIRCD="$PWD/.ci/cache/inspircd"
