import os

from helpers import ROOT
from hypothesis import settings

# Commands that tests start must run this checkout, wherever the package is installed from.
os.environ["PYTHONPATH"] = str(ROOT / "src")
os.environ["COLUMNS"] = "80"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
