"""The README's Python example, pasted into a real Jupyter kernel."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.paths import PROJECT_ROOT


@pytest.mark.slow
def test_readme_example_shows_progress_and_affinities(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (PROJECT_ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "conf").symlink_to(PROJECT_ROOT / "conf")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, [example, "result"])))
    updates = []

    class RecordingClient(NotebookClient):
        def process_message(self, message, cell, cell_index):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"]["text/plain"])
            return super().process_message(message, cell, cell_index)

    RecordingClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    example_cell, result_cell = notebook.cells
    streams = {
        name: "".join(output.text for output in example_cell.outputs if output.get("name") == name)
        for name in ("stdout", "stderr")
    }
    assert re.search(r"Pasta\|\s*Pasta sauce|Pasta sauce\|\s*Pasta\|", streams["stdout"])
    assert not streams["stderr"]
    assert {"Finding itemsets", "Writing tables", "Done"} <= {text.partition("] ")[2] for text in updates}
    assert re.search(
        r"<td[^>]*>(Skim milk or Whole milk|Whole milk or Skim milk)",
        result_cell.outputs[0].data["text/html"],
    )
    assert (tmp_path / "out" / "sample" / "affinities" / "_delta_log").is_dir()
