"""Predict a region at 10 kb, and list its most insulating bins with cooltools.

Usage: predict_and_insulate.py GENOME.fa DNASE.bw rambutan-0025.params REGION OUT.cool
"""

import sys

import cooltools

import rambutan_cool

fasta, dnase, model, region, out = sys.argv[1:]
clr = rambutan_cool.predict(fasta, dnase, out, model=model, region=region, resolution="10kb")
score = "log2_insulation_score_200000"
insulation = cooltools.insulation(clr, [200_000])
print(insulation.nsmallest(5, score)[["chrom", "start", "end", score]].to_string(index=False))
