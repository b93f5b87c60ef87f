from firewall.models.events import (
    Event,
    EventGroup,
    EventWriter,
    GroupTool,
    PendingCount,
    PendingDefinition,
    RemovedCall,
)
from firewall.models.policies import Policy, PolicyVersion, Rule

__all__ = [
    "Event",
    "EventGroup",
    "EventWriter",
    "GroupTool",
    "PendingCount",
    "PendingDefinition",
    "Policy",
    "PolicyVersion",
    "RemovedCall",
    "Rule",
]
