"""Profiles and job scripts. The batch systems here are stand-ins that print what their manuals show."""

import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mtpipe
from mtpipe.workflow.cluster import resolve_cluster
from mtpipe.workflow.grid.scripts import quote
from mtpipe.workflow.profiles import KEYS
from tests.grid.conftest import ROOT
from tests.grid.tools import write_profile
from tests.projects import run_args

DIRECTIVES = {
    "slurm": [
        "#SBATCH -p long",
        "#SBATCH -A mt",
        "#SBATCH --cpus-per-task=4",
        "#SBATCH --mem=8G",
        "#SBATCH -t 26:00:30",
    ],
    "sge": ["#$ -q long", "#$ -P mt", "#$ -pe smp 4", "#$ -l mem_free=2048M", "#$ -l h_rt=26:00:30", "#$ -S /bin/bash"],
    "pbs": ["#PBS -q long", "#PBS -A mt", "#PBS -l select=1:ncpus=4:mem=8192MB", "#PBS -l walltime=26:00:30"],
    "lsf": ["#BSUB -q long", '#BSUB -P "mt"', "#BSUB -n 4", '#BSUB -R "span[hosts=1]"', "#BSUB -W 1561"],
    "htcondor": [
        "accounting_group = mt",
        "MY.DaskWorkerCores = 4",
        f"MY.DaskWorkerMemory = {8 << 30}",
        "periodic_remove = JobStatus == 2 && time() - EnteredCurrentStatus > 93630",
    ],
}
# For each system: its commands, its answer to a submission, and a listing in which job 17 waits and has the name NAME.
SYSTEMS = {
    "sge": (
        ("qsub", "qstat", "qdel"),
        'Your job 17 ("NAME") has been submitted',
        "job-ID  prior   name       user  state submit/start at     queue  slots\n---\n"
        "     16 0.55500 mtpipe-000 me    r     01/04/2027 10:00:00 all.q@n1   1\n"
        "       Full jobname:     mtpipe-0000000w\n"
        "     17 0.00000 mtpipe-abc me    qw    01/04/2027 10:00:01            1\n       Full jobname:     NAME\n",
    ),
    "pbs": (
        ("qsub", "qstat", "qdel"),
        "17.head1",
        "Job id    Name    User  Time Use S Queue\n---\n15.head1  NAME  me  00:00:01 C workq\n"
        "16.head1  other  me  00:00:01 R workq\n17.head1  NAME  me  0 Q workq\n",
    ),
    "lsf": (
        ("bsub", "bjobs", "bkill"),
        "Job <17> is submitted to queue <normal>.",
        "JOBID USER STAT QUEUE FROM_HOST EXEC_HOST JOB_NAME SUBMIT_TIME\n16 me RUN normal head n1 other Jan  4 10:00\n"
        "17 me PEND normal head    -     NAME Jan  4 10:00\n",
    ),
    "htcondor": (
        ("condor_submit", "condor_q", "condor_rm"),
        "Submitting job(s).\n1 job(s) submitted to cluster 17.",
        "15.0 3 NAME\n16.0 2 other\n17.0 1 NAME\n",
    ),
}


@pytest.mark.parametrize("kind", KEYS)
def test_a_shipped_profile_is_found_by_name_and_shows_every_key(kind, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    text = cli("cluster", "show", kind).out
    assert text == (ROOT / "cluster" / f"{kind}.toml").read_text()
    lines = [line.removeprefix("# ") for line in text.splitlines() if line.removeprefix("# ").split()[1:2] == ["="]]
    (tmp_path / "cluster").mkdir()
    (tmp_path / "cluster" / "mine.toml").write_text("\n".join(lines))
    assert resolve_cluster("mine", None).model_fields_set == KEYS[kind]
    assert kind == "ssh" or resolve_cluster(kind, 3).kind == kind


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"queue": "a\n#SBATCH --uid=0"}, "only letters"),
        ({"directives": ["-N 1\nrm x"]}, "each line"),
        ({"walltime": "4h"}, "HH:MM:SS"),
        ({"memory": "4"}, "unit"),
        ({"workers": 4, "max_workers": 2}, "less than"),
        ({"hosts": ["a"]}, "no meaning"),
        ({"kind": "ssh"}, "list the machines"),
        ({"kind": "ssh", "hosts": ["-oProxyCommand=x"]}, "only letters"),
    ],
)
def test_a_mistake_in_a_profile(tmp_path, keys, words):
    with pytest.raises(mtpipe.InputError, match=rf"(?s)profile\.toml.*{words}"):
        resolve_cluster(write_profile(tmp_path, **keys), None)


@given(st.lists(st.binary(max_size=12).filter(lambda b: 0 not in b) | st.sampled_from([b"'\n\\", b"$(a)"]), min_size=1))
def test_any_text_is_one_word_on_one_line(words):
    line = " ".join(quote(os.fsdecode(word)) for word in words)
    assert "\n" not in line
    assert subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"]).split(b"\0")[:-1] == words


@pytest.mark.parametrize("kind", DIRECTIVES)
def test_a_job_asks_for_what_the_profile_says_and_paths_stay_text(kind, workflow, monkeypatch):
    folder, handler = workflow.parent, signal.getsignal(signal.SIGINT)
    monkeypatch.chdir(folder)
    python = folder / "python"  # notes its arguments
    python.write_text(f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\n")
    python.chmod(0o755)
    keys = {"account": "mt", "cores": 4, "memory": "8GB", "walltime": "1-02:00:30", "python": str(python)}
    profile = write_profile(folder, kind, **keys, **({} if kind == "htcondor" else {"queue": "long"}))
    scripts = mtpipe.job_scripts(workflow, folder / "w", cluster=profile, driver=True, overrides=["a=$b\n'"])
    assert signal.getsignal(signal.SIGINT) == handler and not (folder / "w").exists()
    header = scripts["worker-1.sub" if kind == "htcondor" else "worker-1.sh"].splitlines()
    assert set(DIRECTIVES[kind]) <= set(header)
    assert not [line for text in scripts.values() for line in text.splitlines() if line.startswith("#SBATCH --hold")]

    run_folder = folder / "w" / "cluster" / scripts["driver.sh"].partition("/cluster/")[2].partition("/")[0]
    run_folder.mkdir(parents=True)
    for job in ("driver", "worker-1"):
        subprocess.run(["bash", "-c", scripts[f"{job}.sh"]], check=True)
    driver, worker = (json.loads((run_folder / f"{j}.log").read_text().split("\n")[0]) for j in ("driver", "worker-1"))
    assert driver[3:] == ["run", f"--workdir={folder}/w", f"--cluster={profile}", "--set=a=$b\n'", "--", str(workflow)]
    assert json.loads(worker[4])["key"] == str(run_folder / "key.pem") and not list(folder.rglob("pwned"))


@pytest.mark.parametrize("kind", SYSTEMS)
def test_a_job_is_sent_found_by_its_name_and_cancelled(kind, project, tmp_path, monkeypatch):
    (send, show, cancel), answer, listing = SYSTEMS[kind]
    sent = f"{tmp_path}/sent"
    bodies = {
        send: f'cat "$@" >{sent}; echo {quote(answer)}',
        show: f'[ ! -e {sent} ] || printf %s {quote(listing)} | sed "s/ NAME/ $(grep -om1 "mtpipe-.......d" {sent})/"',
        cancel: f'echo "$@" >{tmp_path}/cancelled; rm {sent}',
    }
    for name, body in bodies.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    number = mtpipe.submit(project / "workflow.toml", project / "work", cluster=kind)
    assert number.removesuffix(".0") == "17"
    assert mtpipe.submitted_job(project / "work").state in ("waiting", "PEND", "idle")
    assert mtpipe.cancel(project / "work") and (tmp_path / "cancelled").read_text() == f"{number}\n"


def test_a_machine_with_no_batch_system(project, cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert cli(*run_args(project), "--force", "pack", "--cluster", "slurm").refused("There is no squeue here")
    assert cli("submit", *run_args(project)[1:], "--cluster", "slurm").refused("There is no sbatch here")


def test_a_dry_run_shows_the_scripts_and_sends_nothing(project, cli):
    for command, jobs in (("run", 1), ("submit", 2)):
        outcome = cli(command, *run_args(project)[1:], "--cluster", "slurm", "--dry-run")
        assert "reuse" in outcome.out and outcome.out.count("#SBATCH -J ") == jobs
    assert not (project / "work" / "cluster").exists()
