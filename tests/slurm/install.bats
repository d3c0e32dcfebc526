# make install, make uninstall and make deb.
# shellcheck disable=SC2154 # helpers set $job and $REPO

load helpers

# Installs what is built, and builds only the manual pages.
make_here() {
    MAKEFLAGS='' make -s -C "$REPO" BUILD="$MATFIT_BUILD" NVCC= -o all -o plugin \
        -o "$MATFIT_BUILD/bin/matfit" "$@"
}

@test "an installation runs a job by itself, and uninstall leaves no file" {
    make_here install PREFIX="$PWD/prefix"
    PATH=$PWD/prefix/bin:${PATH//"$MATFIT_BUILD/bin:"/}
    use_plugstack "include $PWD/prefix/share/matfit/matfit.conf"
    submit --matfit=small.yaml --wrap='command -v matfit; exec matfit run'
    finish
    grep -qx "$PWD/prefix/bin/matfit" "slurm-$job.out"
    [ -e out/solution.npy ]
    grep -qF "\"$PWD/prefix/bin\"" prefix/share/matfit/modulefiles/matfit/*.lua
    grep -q 'matfit site check' prefix/share/man/man1/matfit.1
    make_here uninstall PREFIX="$PWD/prefix"
    [ -z "$(find prefix ! -type d)" ]
}

@test "DESTDIR stages an installation without entering its paths" {
    make_here install PREFIX=/opt/matfit DESTDIR="$PWD/a stage"
    grep -qx 'optional /opt/matfit/lib/spank_matfit.so' "a stage/opt/matfit/share/matfit/matfit.conf"
    make_here uninstall PREFIX=/opt/matfit DESTDIR="$PWD/a stage"
    [ -z "$(find "a stage" ! -type d)" ]
}

@test "the Parquet reader is installed with the Arrow that it was built with" {
    [[ -e $MATFIT_BUILD/lib/matfit/arrow && ${ARROW_PREFIX-} ]] || skip "built without ARROW_PREFIX"
    make_here install PREFIX="$PWD/prefix"
    ldd prefix/lib/matfit/matfit-parquet | grep "libparquet.* => $PWD/prefix/lib/matfit/arrow/"
    run prefix/bin/matfit inspect "$REPO/tests/fixtures/parquet/table.parquet"
    expect_output "column 1 (when) is of type timestamp"
}

@test "the packages install by the admin guide, serve an ordinary user, and go cleanly" {
    ((EUID == 0)) || skip "dpkg needs root"
    [ "$(slurm_prefix)" = /usr ] || skip "the packages are for the system's Slurm"
    # Packing Arrow takes long, and the test above has its files.
    make_here deb PARQUET= DEB_FOLDER="$PWD/debs"
    dpkg-deb -f debs/matfit-plugin_*.deb Breaks | grep -qF "slurm-client (<< $(sbatch -V | grep -oP '\d+\.\d+'))"
    run timeout 300 unshare --mount "$BATS_TEST_DIRNAME/deb-journey" "$PWD/debs"
    [ "$status" -ne 77 ] || skip "no overlay file system here"
    expect_status 0
    expect_output "a trial submission was sized"
    expect_output "report of daemon"
    expect_output "User/Group: daemon"
    expect_output "lu of 99 x 99, float64"
    expect_output "plain jobs still run"
    [[ $output != *"left behind"* && $output != *"srun: error"* ]]
}

@test "completion offers commands, options and their values" {
    completions() {
        # shellcheck disable=SC1091 # checked by itself
        source "$REPO/contrib/completion/matfit.bash"
        # shellcheck disable=SC2034 # the completion reads them
        local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _matfit "$1" "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[*]}"
    }
    [ "$(completions matfit sb)" = sbatch ]
    [ "$(completions matfit plan --gpu-)" = --gpu-mem ]
    [ "$(completions matfit run --device g)" = gpu ]
    [ "$(completions matfit site c)" = check ]
    [ "$(completions matfit-seff --js)" = --json ]
}
