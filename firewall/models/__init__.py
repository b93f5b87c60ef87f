from firewall.models.events import (
    Event,
    EventGroup,
    EventWriter,
    GroupTool,
    PendingCount,
    PendingDefinition,
    RemovedCall,
)
from firewall.models.keys import Key
from firewall.models.policies import Policy, PolicyVersion, Rule
from firewall.models.rollups import DiscoveredTool, Simulation, Tally, ToolDefinition, ToolSighting
from firewall.models.settings import FirewallSettings
from firewall.models.upstreams import Upstream

__all__ = [
    "DiscoveredTool",
    "Event",
    "EventGroup",
    "EventWriter",
    "FirewallSettings",
    "GroupTool",
    "Key",
    "PendingCount",
    "PendingDefinition",
    "Policy",
    "PolicyVersion",
    "RemovedCall",
    "Rule",
    "Simulation",
    "Tally",
    "ToolDefinition",
    "ToolSighting",
    "Upstream",
]
