"""Fill numba's cache, so that the first run after set-up is as quick as any other."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def compile_engine(engine: str) -> None:
    """Run a shipped circuit on an engine, which compiles its loops."""
    from analogdx.config.circuit import load_circuit
    from analogdx.simulation.engines.selection import choose_engine
    from analogdx.simulation.testbench import Testbench
    from analogdx.simulation.workers import Workers

    circuit = Path(__file__).parents[1] / "config" / "circuits" / "biquad_highpass.yaml"
    choose_engine(Testbench.build(load_circuit(circuit, engine=engine), Workers()), Workers())


def compile_svm() -> None:
    from analogdx.models import GMKLSVMClassifier

    GMKLSVMClassifier().fit([[0], [1]], [0, 1]).predict([[0]])


if __name__ == "__main__":
    print("Compiling the inner loops")
    with ProcessPoolExecutor(1) as beside:
        others = beside.submit(compile_svm), beside.submit(compile_engine, "nonlinear")
        compile_engine("linear")
        for each in others:
            each.result()
