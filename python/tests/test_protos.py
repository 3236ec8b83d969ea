"""The tree of `make protos` is all that protoc needs."""

import subprocess
import sys
from pathlib import Path

import pytest

CALL = """
import sys, grpc
from tender.v1 import job_service_pb2 as service, spec_pb2 as spec
submit = grpc.insecure_channel(sys.argv[1]).unary_unary(
    "/tender.v1.JobService/SubmitJob", service.SubmitJobRequest.SerializeToString, service.SubmitJobResponse.FromString)
print(submit(service.SubmitJobRequest(spec=spec.JobSpec(name="by-grpc", command="true"))).job.id)
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    protos, out = tmp_path_factory.mktemp("protos"), tmp_path_factory.mktemp("out")
    subprocess.run(["make", "protos", f"PROTOS={protos}"], cwd=Path(__file__).parents[2], check=True)
    outputs = [f"--{language}_out={out}" for language in ("python", "cpp", "java")]
    subprocess.run(["protoc", "--fatal_warnings", "-I", protos, *outputs, *protos.rglob("*.proto")], check=True)
    return out


def test_generated_python_submits_a_job(generated, stack, client):
    job_id = subprocess.check_output([sys.executable, "-E", "-c", CALL, stack.address], cwd=generated, text=True)
    assert client.get(job_id.strip()).spec.name == "by-grpc"


def test_only_the_public_api_is_there(generated):
    assert (generated / "tender/v1/job_service.pb.cc").exists() and (generated / "tender/v1/JobServiceOuterClass.java").exists()
    assert not (generated / "tender/control").exists()
