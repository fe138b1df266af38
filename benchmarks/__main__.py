import argparse
import os
import subprocess
import sys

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
    "n_best": tables.n_best,
    "hmm": tables.hmm,
    "ctc": tables.ctc,
    "glossary": features.glossary,
    "constraints": features.constraints,
    "sweep": features.sweep,
    "memory": memory.peak,
    "scaling": scaling.scaling,
    "start": scaling.start,
}

parser = argparse.ArgumentParser(prog="make bench")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
names = parser.parse_args().parts or list(PARTS)
if len(names) == 1:
    print(f"\n## {PARTS[names[0]].__doc__}\n", flush=True)
    PARTS[names[0]]()
else:  # Each in a process of its own, so that no part leaves threads behind to slow the next one's peer.
    for name in names:
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
