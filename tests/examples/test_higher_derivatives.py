"""The examples of vmap, the Laplacian and sparse Hessians. Both have exact solutions."""

from tests.examples.running import assert_picture, number_after, run_example


def test_the_network_solves_poissons_equation(tmp_path):
    output = run_example("poisson", "--steps", 1000, cwd=tmp_path)
    assert number_after("relative error", output) < 0.02
    assert_picture(tmp_path / "out" / "poisson.png")


def test_newtons_method_finds_scherks_surface(tmp_path):
    output = run_example("sparse_newton", cwd=tmp_path)
    assert "unknowns: 100,489" in output and "step 12" not in output
    assert number_after("exact surface", output) < 1e-4
    assert_picture(tmp_path / "out" / "sparse_newton.png")
