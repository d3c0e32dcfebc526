# shellcheck disable=SC2154 # helpers set $REPO

load helpers

@test "the commands shown in the docs run" {
    local page failed=()
    mkdir bin
    ln -s "$PYTHON" bin/python3
    export PATH=$PWD/bin:$PATH PYTHONPATH=$REPO/contrib/python PYTHONDONTWRITEBYTECODE=1
    echo 'max-status-checks-per-second: 1' >config.yaml
    export SNAKEMAKE_PROFILE=$PWD USER=${USER:-$(id -un)}
    shopt -s nullglob
    for page in "$REPO"/*.md "$REPO"/docs/*.md; do
        cd "$(mktemp -d "$BATS_TEST_TMPDIR/page.XXXXXX")"
        cp -r "$REPO"/{specs,contrib} .
        timeout 300 "$BATS_TEST_DIRNAME/run-page" "$page" >log 2>&1 && continue
        printf '== %s\n%s\n' "$page" "$(tail -n 25 log)"
        failed+=("$page")
    done
    [ "${#failed[@]}" -eq 0 ]
    grep -q '^run-page: [1-9]' "$BATS_TEST_TMPDIR"/page.*/log
}
