import subprocess
import sys

SCRIPT = """
import gc, sys
gc.disable()
import engine.llm.transport
assert not {"openai.types.batch", "openai.types.responses.response"} & sys.modules.keys()

import openai
from openai.types import Batch
assert Batch.model_fields and openai.types.responses.Response.model_fields
assert not hasattr(openai.types, "nothing")
"""


def test_the_sdks_types_load_only_when_other_code_asks_for_them():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
