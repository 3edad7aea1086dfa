# The Metal back end, against the stand-in in tests/metal.

STAND_IN_LEAKS=1 .ci/test-on metal conformance::
.ci/test-on metal buffers:: caching:: exact_sums:: launches:: maps:: maths::every metal:: primitives:: raised:: \
    random:: rays:: reductions:: replay:: threads::
# Before the maths modes and binary archives.
STAND_IN_MACOS=13.0 .ci/test-on metal metal::

# Usage: caught WHAT TEST SYMPTOM
caught() {
    local output
    if output=$(STAND_IN_IGNORE=$1 .ci/test-on metal "$2" 2>&1) || [[ $output != *"$3"* ]]; then
        printf '%s\n' "$output" "a missing $1 went unnoticed"
        return 1
    fi
    echo "a missing $1 is caught"
}
caught barrier primitives::workgroup_scans "assertion"
caught pragma metal::the_probe "assertion"
caught wait metal::the_probe "left work unfinished"
caught pool metal::the_probe "without an autorelease pool"
