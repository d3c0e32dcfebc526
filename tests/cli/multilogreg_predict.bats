load helpers

setup() {
    enter_test_folder
    export PYTHONPATH=$BATS_TEST_DIRNAME PYTHONDONTWRITEBYTECODE=1
    MODEL=$BATS_TEST_DIRNAME/../fixtures/multilogreg-1/coefficients.csv
}

# predict INPUTS [OUTPUT KEYS]
predict() {
    run_spec --cpus 2 <<<"{job: multilogreg, inputs: {$1}, output: {dir: out, ${2:-format: csv}}}"
}

expect_predictions() {
    [ "$(paste -sd' ' out/predictions.csv)" = "$1" ]
}

@test "labels, probabilities, accuracy and confusion match NumPy's, in ascending order of class" {
    with_numpy <<<"import multilogreg_reference as r; r.write_problem(9000, 12, range(20))"
    run_spec <<<"{job: multilogreg, inputs: {X: X.npy, Y: Y.npy}, params: {icpt: 2, moi: 5}, output: model}"
    for inputs in "X: X.npy, Y: Y.npy" "X: X.libsvm"; do
        predict "$inputs, coefficients: model/coefficients.npy" "probabilities: true"
        expect_status 0
        with_numpy <<'PY'
import json, multilogreg_reference as r
x, y, result = np.load("X.npy"), np.load("Y.npy"), json.load(open("out/report.json"))["result"]
p = np.roll(r.probabilities(np.c_[x, np.ones(len(x))], np.load("model/coefficients.npy")), 1, 1)
confusion = np.bincount(20 * y + p.argmax(1), minlength=400).reshape(20, 20)
assert np.abs(np.load("out/probabilities.npy") / p - 1).max() < 1e-12
assert np.array_equal(np.load("out/predictions.npy"), p.argmax(1))
assert np.array_equal(np.load("out/confusion.npy"), confusion) and result["confusion"] == confusion.tolist()
assert abs(result["accuracy"] - (p.argmax(1) == y).mean()) < 1e-12
PY
    done
}

# bats test_tags=sanitized
@test "word labels are listed, predicted and scored, also when Y has other words" {
    printf 'size,kind\n1,mouse\n2,mouse\n5,cat\n6,cat\n9,"big, dog"\n10,"big, dog"\n' >train.csv
    printf 'size,kind\n0,mouse\n11,horse\n5.5,mouse\n' >new.csv
    run_spec <<<"{job: multilogreg, inputs: {X: {path: train.csv, target: kind}},
        params: {icpt: 1, reg: 0.1}, output: model}"
    expect_report model '.result.classes == ["big, dog", "cat", "mouse"]'
    predict "X: {path: new.csv, target: kind}, coefficients: model/coefficients.npy"
    expect_status 0
    expect_output "1 rows have a label that the model was not trained on"
    [ "$(paste -sd'|' out/predictions.txt)" = "mouse|big, dog|cat" ]
    expect_predictions "2 0 1"
    expect_report out '.result | .confusion == [[0,0,0],[0,0,0],[0,1,1]] and (.accuracy * 3 | round) == 1'
}

@test "features are matched by their names, and other names are warned of" {
    printf 'a,kind,b\n0,no,5\n1,no,6\n5,yes,0\n6,yes,1\n' >train.csv
    run_spec <<<"{job: multilogreg, inputs: {X: {path: train.csv, target: kind}}, params: {reg: 1}, output: model}"
    local model="coefficients: model/coefficients.npy"
    printf '"b","a"\n5,0\n0,5\n' >swapped.csv
    predict "X: {path: swapped.csv, columns: 1-2}, $model"
    expect_status 2
    expect_output "swapped.csv: has the model's features in another order"
    [ ! -e out/predictions.csv ]
    printf '0,5\n5,0\n' >bare.csv
    for inputs in "X: swapped.csv, $model" "X: {path: swapped.csv, columns: [a, b]}, $model" "X: bare.csv, $model"; do
        predict "$inputs"
        expect_status 0
        expect_predictions "0 1"
        [[ $output != *"names differ"* ]]
    done
    printf 'a,c\n0,5\n5,0\n' >renamed.csv
    predict "X: renamed.csv, $model"
    expect_status 0
    expect_output "renamed.csv: the features' names differ"
    expect_predictions "0 1"
    predict "X: swapped.csv, coefficients: $MODEL"
    expect_status 0
}

@test "a version 1 model predicts its own labels, without Y" {
    printf '0,0\n3,0\n0,3\n' >X.csv
    predict "X: X.csv, coefficients: $MODEL"
    expect_status 0
    expect_predictions "0 5 7.5"
    expect_report out '.result | has("accuracy") | not'
}

@test "coefficients from elsewhere have the classes 1 to k, or those of Y" {
    cp "$MODEL" B.csv
    printf '0,0\n3,0\n0,3\n' >X.csv
    printf '0\n1\n2\n' >Y.csv
    predict "X: X.csv, coefficients: B.csv"
    expect_predictions "3 1 2"
    predict "X: X.csv, Y: Y.csv, coefficients: B.csv"
    expect_predictions "0 1 2"
    printf '0\n1\n1\n' >Y.csv
    predict "X: X.csv, Y: Y.csv, coefficients: B.csv"
    expect_status 2
    expect_output "has 2 classes and the coefficients have 3"
}

@test "a LIBSVM file may mention fewer features than the model has, or more; a table may not" {
    printf '0 1:0.5\n5 1:3\n' >X.libsvm
    predict "X: X.libsvm, coefficients: $MODEL"
    expect_predictions "0 5"
    printf '0 3:9\n7.5 2:3 4:1\n' >X.libsvm
    predict "X: X.libsvm, coefficients: $MODEL"
    expect_output "the other 2 of inputs.X count for nothing"
    expect_predictions "0 7.5"
    printf '1,2,3\n4,5,6\n' >X.csv
    predict "X: X.csv, coefficients: $MODEL"
    expect_status 2
    expect_output "the coefficients are for 2 features, but inputs.X has 3"
}

@test "a model.json that belongs to other coefficients is refused" {
    cp "${MODEL%/*}/model.json" .
    printf '1,2\n3,4\n' | tee X.csv >coefficients.csv
    predict "X: X.csv, coefficients: coefficients.csv"
    expect_status 2
    expect_output "model.json: describes 3 x 2 coefficients"
}

@test "predicting into the model's own folder keeps the model whole" {
    printf '0,no\n1,no\n5,yes\n6,yes\n' >X.csv
    run_spec <<<"{job: multilogreg, inputs: {X: {path: X.csv, target: 2}}, params: {icpt: 1, reg: 1}, output: out}"
    for _ in first second; do
        predict "X: {path: X.csv, columns: [1]}, coefficients: out/coefficients.npy"
        expect_status 0
        [ "$(paste -sd' ' out/predictions.txt)" = "no no yes yes" ]
    done
}
