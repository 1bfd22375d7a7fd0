#!/usr/bin/env python3
"""Serve all-MiniLM-L6-v2 on loopback as an OpenAI-compatible embeddings endpoint.

Needs `pip install onnxruntime "tokenizers<1" huggingface_hub numpy`.
"""

import argparse
import importlib
import json
from http.server import BaseHTTPRequestHandler, HTTPServer

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
BATCH = 16


class Model:
    def __init__(self) -> None:
        # By name, so that type-checking the project does not need these packages.
        download = importlib.import_module("huggingface_hub").hf_hub_download
        runtime = importlib.import_module("onnxruntime")
        self.numpy = importlib.import_module("numpy")
        tokenizers = importlib.import_module("tokenizers")
        self.tokenizer = tokenizers.Tokenizer.from_file(download(MODEL, "tokenizer.json"))
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.tokenizer.enable_padding()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = runtime.InferenceSession(download(MODEL, "onnx/model.onnx"), options)

    def embed(self, texts: list[str]) -> list[list[float]]:
        vectors: dict[str, list[float]] = {}
        # Texts of like length waste little on padding.
        ordered = sorted(
            set(texts), key=lambda text: sum(self.tokenizer.encode(text).attention_mask)
        )
        for start in range(0, len(ordered), BATCH):
            batch = ordered[start : start + BATCH]
            vectors.update(zip(batch, self.embed_batch(batch), strict=True))
        return [vectors[text] for text in texts]

    def embed_batch(self, texts: list[str]) -> list[list[float]]:
        encoded = self.tokenizer.encode_batch(texts)
        ids = self.numpy.array([text.ids for text in encoded])
        mask = self.numpy.array([text.attention_mask for text in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        sums = (self.session.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
        unit = sums / self.numpy.linalg.norm(sums, axis=1, keepdims=True)
        return list(unit.round(6).tolist())


def serve(model: Model, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            data = [{"index": at, "embedding": row} for at, row in enumerate(model.embed(texts))]
            body = json.dumps({"model": MODEL, "data": data}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = HTTPServer(("127.0.0.1", port), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8089)
    serve(Model(), parser.parse_args().port)
