"""PromQL for the chosen installation, right however many replicas it has."""

RECENTLY = "$__rate_interval"
OUR_JOBS = 'job=~"coilwatch-.+"'


def select(metric: str, *matchers: str) -> str:
    return metric + "{" + ", ".join(['installation="$installation"', *matchers]) + "}"


def rate(metric: str, *matchers: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({select(metric, *matchers)}[{RECENTLY}]))"


def increase(metric: str, over: str, *matchers: str, by: str = "") -> str:
    return f"sum by ({by}) (increase({select(metric, *matchers)}[{over}]))"


def quantile(share: float, histogram: str, by: str = "", over: str = RECENTLY) -> str:
    buckets = increase(f"{histogram}_bucket", over, by=f"le, {by}" if by else "le")
    return f"histogram_quantile({share}, {buckets})"


def over_partitions(metric: str, *matchers: str, by: str = "") -> str:
    """Sum a gauge, counting once a partition that two replicas report while it changes hands."""
    labels = "job, partition, health, within, status, category, severity, state, condition"
    return f"sum by ({by}) (max by ({labels}) ({select(metric, *matchers)}))"


def share_of_partitions(owned: str, owners: int = 1) -> str:
    """Given series that only an owner has, for so many services."""
    partitions = select("coilwatch_partitions")
    return f"count(group by (job, partition) ({owned})) / ({owners} * max({partitions}))"
