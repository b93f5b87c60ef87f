from firewall.models.events import (
    Event,
    EventGroup,
    EventWriter,
    GroupTool,
    PendingCount,
    PendingDefinition,
    RemovedCall,
)

__all__ = ["Event", "EventGroup", "EventWriter", "GroupTool", "PendingCount", "PendingDefinition", "RemovedCall"]
