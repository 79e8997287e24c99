import sys
from pathlib import Path

# The fuzzer is a package in scripts/, and the benchmark's modules import one another by their bare names.
SCRIPTS = Path(__file__).resolve().parents[1]
sys.path += [str(SCRIPTS), str(SCRIPTS / "bench")]
