import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_predict_and_insulate(inputs, outputs):
    script = EXAMPLES / "predict_and_insulate.py"
    command = [sys.executable, script, *inputs.values(), "chr1", outputs / "pred.cool"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["chrom", *["chr1"] * 5]
