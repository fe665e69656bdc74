"""opfleet with ten times the hosts of the benchmark."""

import sys

from lab import STRESS, Lab, Skip, check
from loads import Costs, at_both_sizes

sys.path.append(str(STRESS.parent / "fleet"))
from cluster import CLICKHOUSE, Cluster  # noqa: E402
from many_hosts import PUSHED, SAMPLES_PER_HOST, copy_hosts, push_first_hosts  # noqa: E402


def many_hosts(lab: Lab, hosts: int) -> Costs:
    if not CLICKHOUSE:
        raise Skip("clickhouse-server is not installed; utils/dev.sh fleet installs it")
    cluster = Cluster(lab.scratch / f"servers-{hosts}")
    server = f"--server={cluster.url}"
    try:
        push_first_hosts(lab.run, str(lab.build / "tests/fleet_simulate"), cluster, cluster.url)
        copy_hosts(cluster, PUSHED, hosts)
        costs = {"opfleet report -l": lab.measured(["opfleet", "report", server, "-l"]),
                 "opfleet pull": lab.measured(["opfleet", "pull", server, "--session-dir=pulled"])}
    finally:
        cluster.stop()
    samples = lab.samples_by("host", "pulled", "--by=host")
    check(list(samples.values()) == [SAMPLES_PER_HOST] * hosts,
          f"{len(samples)} hosts have {samples.total()} samples")
    return costs


CASES = {"fleet-hosts": at_both_sizes(10_000, many_hosts)}
