"""mem0 as a memory. Try: pmsim run retrieval:memory=policies/mem0_memory.py:Mem0 --agent llm:…"""

import os
import tempfile

os.environ.setdefault("MEM0_TELEMETRY", "False")  # mem0 reads this when it is imported
from mem0 import Memory

RUN = {"user_id": "run"}


class Mem0:
    """mem0 calls models of its own, as OPENAI_BASE_URL says, and outside pmsim's cap."""

    def reset(self):
        self.folder = tempfile.TemporaryDirectory()  # one for each run, so that none shares a store
        vectors = {"provider": "qdrant", "config": {"path": self.folder.name}}
        self.memory = Memory.from_config({"vector_store": vectors, "history_db_path": ":memory:"})

    def add(self, text):
        self.memory.add(text, **RUN)

    def search(self, query, k):
        found = self.memory.search(query, top_k=k, filters=RUN, threshold=0)
        return [one["memory"] for one in found["results"]]
