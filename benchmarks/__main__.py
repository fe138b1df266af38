import argparse
import os

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

from benchmarks import features, memory, models, optimum, scaling, tables, translation

PARTS = {
    "news": translation.news,
    "drift": translation.drift,
    "interfaces": translation.interfaces,
    "marian": translation.marian,
    "speech": translation.speech,
    "summary": translation.summary,
    "proofs": translation.proofs,
    "grid": models.grid,
    "clients": models.clients,
    "company": models.company,
    "precision": models.precision,
    "proof": optimum.proof,
    "budget": optimum.budget,
    "throughput": tables.throughput,
    "matrix": tables.matrix,
    "constraints": features.constraints,
    "sweep": features.sweep,
    "memory": memory.peak,
    "scaling": scaling.scaling,
    "start": scaling.start,
}

parser = argparse.ArgumentParser(prog="make bench")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
for part in [PARTS[name] for name in parser.parse_args().parts or PARTS]:
    print(f"\n## {part.__doc__}\n", flush=True)
    part()
