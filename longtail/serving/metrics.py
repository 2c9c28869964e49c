"""What `/metrics` reports to Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector


class Metrics:
    def __init__(self, fingerprint: str) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        Info("longtail_model", "The model in use", registry=own).info({"fingerprint": fingerprint})
        self.requests = Counter(
            "longtail_requests", "Requests, by their reply", ["route", "status"], registry=own
        )
        self.seconds = Histogram(
            "longtail_request_seconds", "Time to answer with status 200", ["route"], registry=own
        )
        self.posts = Counter("longtail_posts", "Posts scored, by label", ["label"], registry=own)
        self.batch_posts = Histogram(
            "longtail_batch_posts",
            "Posts in each batch of short requests",
            buckets=[2**power for power in range(10)],
            registry=own,
        )
        self.waiting = Gauge(
            "longtail_waiting_requests", "Requests in each queue", ["queue"], registry=own
        )
