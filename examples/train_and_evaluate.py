"""Train on one simulated cell type, and judge a held-out chromosome of the other.

Usage: train_and_evaluate.py FOLDER
"""

import sys
from pathlib import Path

import rambutan_cool

folder = Path(sys.argv[1])
toy = rambutan_cool.simulate(folder, megabases=12)
training = rambutan_cool.train(
    folder / "model.safetensors",
    arch="rambutan",
    fasta=toy.fasta,
    hic=toy.hic["A"],
    dnase=toy.dnase["A"],
    valid="chr2",
    test="chr3",
    max_steps=100,
)
clr = rambutan_cool.predict(toy.fasta, toy.dnase["B"], folder / "pred.cool", model=training.model)
print(rambutan_cool.evaluate(clr, toy.hic["B"], folder / "report", reference=toy.hic["A"]))
