from tests.examples.running import assert_picture, number_after, run_example


def test_the_lstm_predicts_the_cosine(tmp_path):
    output = run_example("sin_lstm", cwd=tmp_path)
    assert number_after("error on the cosine", output) < 0.01
    picture = tmp_path.resolve() / "out" / "sin_lstm.png"
    assert str(picture) in output
    assert_picture(picture)
