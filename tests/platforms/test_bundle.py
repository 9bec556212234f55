"""The Asset Bundle, validated against Databricks' model and JSON schema."""

import json
import os
from pathlib import Path

import jsonschema
import pytest
import yaml
from databricks.bundles.jobs import Job

import hierarules_spark as hr
from tests.support.paths import PROJECT_ROOT


@pytest.fixture
def bundle():
    return yaml.safe_load((PROJECT_ROOT / "conf/databricks.yml").read_text())


def test_job_round_trips_through_databricks_bundles_model(bundle):
    job = bundle["resources"]["jobs"]["hierarules"]
    assert Job.from_dict(job).as_dict() == job


def test_bundle_matches_published_schema(bundle):
    if not (path := os.environ.get("DATABRICKS_BUNDLE_SCHEMA")):
        pytest.skip("set DATABRICKS_BUNDLE_SCHEMA to the output file of `databricks bundle schema`")
    # Python's regular expressions lack the Unicode classes of Go's.
    schema = Path(path).read_text().replace(r"[\\p{L}\\p{N}]", r"\\w").replace(r"\\p{L}", "[A-Za-z]")
    validator = jsonschema.Draft202012Validator(json.loads(schema))
    validator.validate(bundle)
    bundle["resources"]["jobs"]["hierarules"]["tasks"][0]["python_wheel_task"]["entrypoint"] = "misspelt"
    assert not validator.is_valid(bundle)


def test_notebook_installs_current_version():
    assert f"hierarules_spark-{hr.__version__}-" in (PROJECT_ROOT / "jobs/databricks_notebook.py").read_text()
