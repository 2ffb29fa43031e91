"""Compiles a Hugging Face language model at 4 bits, and generates text with it.

    from inlay import llm

    llm.compile("HuggingFaceTB/SmolLM2-135M-Instruct", "smol")
    conversation = llm.Model("smol").start()
    for piece in conversation.chat("What does a lighthouse do?"):
        print(piece, end="", flush=True)

Generating needs the extra `inlay-runtime[llm]`, and compiling `inlay-compiler[llm]`.
"""

from ._conversation import Conversation, Model
from ._hub import compile, export
from ._sampling import Sampling

__all__ = ["Conversation", "Model", "Sampling", "compile", "export"]
