"""What the Dagster UI shows, and its buttons, through the GraphQL API that it uses itself."""

from dataclasses import dataclass

import requests

from biobank_assets.defs.naming import partition_key, partition_name

UNFINISHED = {"QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING"}
SHOWN_AS = {"current": "current", "failed": "failed"}
"""Each other state of meta.status shows as `behind`: unsynced, or never materialised."""

_ROWS = "metadataEntries { label ... on IntMetadataEntry { intValue } }"
_NODES = f"""{{ assetNodes {{
    assetKey {{ path }} isPartitioned isMaterializable partitionKeys staleStatus
    assetMaterializations(limit: 1) {{ runId timestamp {_ROWS} }}
    assetPartitionStatuses {{ ... on DefaultPartitionStatuses {{ failedPartitions }} }}
}} }}"""
_PARTITIONS = """query($keys: [AssetKeyInput!]) { assetNodes(assetKeys: $keys) {
    assetKey { path } staleStatusByPartition
} }"""
_LAST_RUNS = """query($keys: [AssetKeyInput!]!) { assetsLatestInfo(assetKeys: $keys) {
    assetKey { path } latestRun { id status endTime }
} }"""


@dataclass
class Ui:
    url: str

    def ask(self, query, **variables):
        body = {"query": query, "variables": variables}
        reply = requests.post(f"{self.url}/graphql", json=body, timeout=300).json()
        assert not reply.get("errors"), reply
        return next(iter(reply["data"].values()))

    def picture(self):
        """Each partition's state, and the row count on each asset's page."""
        nodes = [node for node in self.ask(_NODES) if node["isMaterializable"]]
        infos = self.ask(_LAST_RUNS, keys=[node["assetKey"] for node in nodes])
        runs = {_name(info): info["latestRun"] for info in infos}
        keys = [node["assetKey"] for node in nodes if node["isPartitioned"]]
        partitions = {_name(n): n for n in self.ask(_PARTITIONS, keys=keys)} if keys else {}
        states, rows = {}, {}
        for node in nodes:
            name, last = _name(node), next(iter(node["assetMaterializations"]), None)
            if node["isPartitioned"]:
                failed = node["assetPartitionStatuses"]["failedPartitions"]
                statuses = partitions[name]["staleStatusByPartition"]
                found = zip(node["partitionKeys"], statuses, strict=True)
                states |= {(name, partition_name(k)): _state(s, k in failed) for k, s in found}
            else:
                states[name, None] = _state(node["staleStatus"], _is_red(runs[name], last))
            for entry in last["metadataEntries"] if last else ():
                if entry["label"] == "dagster/row_count":
                    rows[name] = entry["intValue"]
        return states, rows

    def runs(self):
        """The newest first."""
        found = self.ask("""{ runsOrError { ... on Runs { results {
            id status jobName tags { key value } assetSelection { path }
        } } } }""")["results"]
        return [run | {"tags": {t["key"]: t["value"] for t in run["tags"]}} for run in found]

    def is_idle(self):
        return not any(run["status"] in UNFINISHED for run in self.runs())

    def ticks(self, sensor, limit=3):
        """The finished ticks, newest first."""
        query = """query($s: SensorSelector!, $n: Int) { sensorOrError(sensorSelector: $s) {
            ... on Sensor { sensorState { ticks(limit: $n) { status timestamp skipReason } } }
        } }"""
        found = self.ask(query, s=self._repository() | {"sensorName": sensor}, n=limit)
        ticks = found.get("sensorState", {}).get("ticks", [])
        return [tick for tick in ticks if tick["status"] != "STARTED"]

    def switch(self, sensor, *, on):
        selector = self._repository() | {"sensorName": sensor}
        if on:
            start = (
                "mutation($s: SensorSelector!) { startSensor(sensorSelector: $s) { __typename } }"
            )
            return self.ask(start, s=selector)
        query = """query($s: SensorSelector!) {
            sensorOrError(sensorSelector: $s) { ... on Sensor { sensorState { id } } } }"""
        state = self.ask(query, s=selector)["sensorState"]["id"]
        return self.ask("mutation($id: String!) { stopSensor(id: $id) { __typename } }", id=state)

    def materialise(self, asset, partition=None):
        """Returns the run's id."""
        selector = self._repository() | {"jobName": "__ASSET_JOB"}
        tags = (
            [{"key": "dagster/partition", "value": partition_key(partition)}] if partition else []
        )
        parameters = {
            "selector": selector | {"assetSelection": [{"path": asset.split("/")}]},
            "executionMetadata": {"tags": tags},
        }
        query = """mutation($p: ExecutionParams!) { launchRun(executionParams: $p) {
            ... on LaunchRunSuccess { run { id } } ... on Error { message } } }"""
        return _run_id(self.ask(query, p=parameters))

    def re_execute(self, run_id):
        query = """mutation($id: String!) {
            launchRunReexecution(reexecutionParams: {parentRunId: $id, strategy: ALL_STEPS}) {
                ... on LaunchRunSuccess { run { id } } ... on Error { message } } }"""
        return _run_id(self.ask(query, id=run_id))

    def events_of(self, run_id):
        query = """query($id: ID!) { logsForRun(runId: $id) { ... on EventConnection { events {
            __typename
            ... on EngineEvent { metadataEntries { label ... on TextMetadataEntry { text } } }
        } } } }"""
        return self.ask(query, id=run_id)["events"]

    def process_of(self, run_id):
        """The id of the process that executes a run, once it has started."""
        entries = (e for event in self.events_of(run_id) for e in event.get("metadataEntries", ()))
        return next((int(entry["text"]) for entry in entries if entry["label"] == "pid"), None)

    def _repository(self):
        query = "{ workspaceOrError { ... on Workspace { locationEntries { name } } } }"
        [location] = self.ask(query)["locationEntries"]
        return {"repositoryLocationName": location["name"], "repositoryName": "__repository__"}


def _name(node):
    return "/".join(node["assetKey"]["path"])


def _state(stale_status, has_failed):
    return "failed" if has_failed else "current" if stale_status == "FRESH" else "behind"


def _is_red(run, materialisation):
    """The rule of the UI's own code."""
    if run is None or run["status"] != "FAILURE":
        return False
    return materialisation is None or not (
        materialisation["runId"] == run["id"]
        or float(materialisation["timestamp"]) > 1000 * run["endTime"]
    )


def _run_id(reply):
    assert "run" in reply, reply
    return reply["run"]["id"]
