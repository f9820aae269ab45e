"""Reports the SHA-256 and the line count of each file. Run it with `tollgate work -- python3 worker.py`."""

import hashlib
import json
import os
import sys
from pathlib import Path

CHUNK_BYTES = 1 << 20
PERMANENT_FAILURE = 65


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2))


def summarize_file(file: dict) -> dict:
    digest, line_count = hashlib.sha256(), 0
    with open(file["path"], "rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            digest.update(chunk)
            line_count += chunk.count(b"\n")
    return {"name": file["name"], "sha256": digest.hexdigest(), "lines": line_count}


files = json.loads(Path(os.environ["TOLLGATE_ORDER_FILE"]).read_bytes())["files"]
result_file = Path(os.environ["TOLLGATE_RESULT_FILE"])

report = []
for file in files:
    if file["size"] == 0:
        write_json(result_file, {"reason": f"{file['name']} is empty."})
        sys.exit(PERMANENT_FAILURE)
    report.append(summarize_file(file))
    Path(os.environ["TOLLGATE_PROGRESS_FILE"]).write_text(f"{len(report) / len(files)} Counting lines\n")

write_json(Path(os.environ["TOLLGATE_OUTPUT_DIRECTORY"], "report.json"), report)
write_json(result_file, {"result": {"files": len(report)}})
