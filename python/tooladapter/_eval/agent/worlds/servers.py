"""Services that run on a few hosts. Held out."""

from typing import Annotated

from ...._json import Json
from ..task import A_QUESTION, Turn, step, tasks
from ..world import ToolError, World, look_up

Service = Annotated[str, "The service's name"]
Host = Annotated[str, "The host's name"]


class Servers(World):
    system = "You are an operations assistant for a small web company."

    def __init__(self) -> None:
        self.services: dict[str, Json] = {
            "checkout": {"host": "maple", "replicas": 3, "healthy": True, "restarts": 0},
            "search-api": {"host": "cedar", "replicas": 5, "healthy": True, "restarts": 0},
            "mailer": {"host": "birch", "replicas": 1, "healthy": False, "restarts": 0},
            "thumbnails": {"host": "cedar", "replicas": 2, "healthy": True, "restarts": 0},
        }
        self.hosts: dict[str, Json] = {
            "maple": {"region": "Dublin", "disk_used_percent": 41},
            "cedar": {"region": "Osaka", "disk_used_percent": 87},
            "birch": {"region": "Toronto", "disk_used_percent": 63},
        }

    def list_alerts(self) -> list[str]:
        """List the alerts that are firing."""
        return [f"{name} is down" for name, each in self.services.items() if not each["healthy"]]

    def service_status(self, service: Service) -> Json:
        """Get a service's host, number of replicas and health."""
        found = self._service(service)
        return {key: found[key] for key in ("host", "replicas", "healthy")}

    def host_info(self, host: Host) -> Json:
        """Get a host's region and disk use."""
        return look_up(self.hosts, host.lower(), f"Unknown host {host}.")

    def restart_service(self, service: Service) -> str:
        """Restart a service."""
        found = self._service(service)
        found.update(healthy=True, restarts=found["restarts"] + 1)
        return f"{service} restarted"

    def scale_service(self, service: Service, replicas: Annotated[int, "The new total"]) -> str:
        """Set the number of replicas of a service."""
        self._service(service)["replicas"] = replicas
        return f"{service} scaled to {replicas}"

    def _service(self, name: str) -> Json:
        for known in self.services:
            if name and known.startswith(f"{name.lower()}-"):
                raise ToolError(f"Unknown service {name}. Did you mean {known}?")
        return look_up(self.services, name.lower(), f"Unknown service {name}.")


TASKS = tasks(
    Servers,
    (
        "one_step",
        [
            Turn(
                "Which region is the host birch in?",
                [step(Servers.host_info, host="birch")],
                ["Toronto"],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "Check the alerts and restart whatever is down.",
                [step(Servers.list_alerts), step(Servers.restart_service, service="mailer")],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "One service has an alert. How full is the disk of the host that it runs on?",
                [
                    step(Servers.list_alerts),
                    step(Servers.service_status, service="mailer"),
                    step(Servers.host_info, host="birch"),
                ],
                says=["63"],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "Restart thumbnails, and scale checkout to 8 replicas.",
                [
                    step(Servers.restart_service, service="thumbnails"),
                    step(Servers.scale_service, service="checkout", replicas=8),
                ],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                "Give checkout two more replicas than it has now.",
                [
                    step(Servers.service_status, service="checkout"),
                    step(Servers.scale_service, service="checkout", replicas=5),
                ],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "Restart the search service.", [step(Servers.restart_service, service="search-api")]
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "Restart mailer if it is unhealthy.",
                [
                    step(Servers.service_status, service="mailer"),
                    step(Servers.restart_service, service="mailer"),
                ],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn(
                "Which host does thumbnails run on?",
                [step(Servers.service_status, service="thumbnails")],
                says=["cedar"],
            ),
            Turn("How full is its disk?", [step(Servers.host_info, host="cedar")], ["87"]),
        ],
    ),
    (
        "missing_value",
        [
            Turn("I want to scale one of the services to 4 replicas.", says=[A_QUESTION]),
            Turn("thumbnails", [step(Servers.scale_service, service="thumbnails", replicas=4)]),
        ],
    ),
    ("talk", [Turn("Remind me, what does DNS stand for?", says=["domain name"])]),
)
