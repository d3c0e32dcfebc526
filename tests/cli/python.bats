#!/usr/bin/env bats
# contrib/python, and the examples that drive `matfit solve`.
load helpers

setup() {
    enter_test_folder
    REPO=$(realpath "$BATS_TEST_DIRNAME/../..")
    export PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1 PYTHONPATH=$REPO/contrib/python
}

@test "the package plans, solves and fits" {
    "$PYTHON" "$REPO/tests/python/test_package.py" Solve Regression
}

# bats test_tags=sanitized
@test "the package's factors solve a system and its adjoint" {
    "$PYTHON" "$REPO/tests/python/test_package.py" Factors
}

@test "the package installs from a wheel and from a git URL, and has the command's version" {
    unset PYTHONPATH
    mkdir -p clone/contrib
    cp -r "$REPO/contrib/python" clone/contrib
    git -C clone init --quiet
    git -C clone add .
    git -C clone -c user.name=test -c user.email=test@example.org commit --quiet --message=test
    local offline=(--quiet --no-index --no-deps --no-build-isolation --no-cache-dir) place
    "$PYTHON" -m pip wheel "${offline[@]}" ./clone/contrib/python
    "$PYTHON" -m pip install "${offline[@]}" --target wheel "matfit-$(matfit --version | sed -n '1s/.* //p')"-*.whl
    "$PYTHON" -m pip install "${offline[@]}" --target git "git+file://$PWD/clone#subdirectory=contrib/python"
    for place in wheel git; do
        [ -e $place/matfit/py.typed ]
        PYTHONPATH=$place "$PYTHON" -c 'import matfit; assert matfit.solve([[2.0]], [3.0]) == 1.5'
    done
}

@test "the example drives SciPy's shift-invert eigs" {
    with_numpy <<<'np.save("A.npy", np.random.default_rng(1).standard_normal((150, 150)))'
    "$PYTHON" "$REPO/contrib/examples/shift_invert.py" A.npy 1+2j 100M >found.txt
    with_numpy <<'END'
found, every = np.loadtxt("found.txt", complex), np.linalg.eigvals(np.load("A.npy"))
nearest = every[np.argsort(abs(every - (1 + 2j)))[:6]]
assert np.allclose(np.sort(found), np.sort(nearest), rtol=1e-9)
END
}

@test "the C example takes implicit steps, and reports a server that fails" {
    cc -std=c11 -Wall -Wextra -Werror "$REPO/contrib/examples/heat_steps.c" -o heat_steps
    with_numpy <<<'np.save("A.npy", 3 * np.eye(50) - np.eye(50, k=1) - np.eye(50, k=-1))'
    matfit run - --quiet <<<'{job: lu, inputs: {A: A.npy}}'
    ./heat_steps results 50 7 >u.txt
    with_numpy <<<'assert np.allclose(np.linalg.matrix_power(np.load("A.npy"), 7) @ np.loadtxt("u.txt"), 1, 1e-10)'
    run -1 ./heat_steps absent 50 7
    expect_output "no solution"
}
