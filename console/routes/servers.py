from django.urls import path

from console.views import mcp_servers, pins, skills

urlpatterns = [
    path("servers", mcp_servers.server_list, name="server_list"),
    path("servers/new", mcp_servers.server_create, name="server_create"),
    path("servers/<int:server_id>", pins.server_detail, name="server_detail"),
    path("servers/<int:server_id>/edit", mcp_servers.server_edit, name="server_edit"),
    path("servers/<int:server_id>/probe", mcp_servers.server_probe, name="server_probe"),
    path("servers/<int:server_id>/delete", mcp_servers.server_delete, name="server_delete"),
    path("servers/<int:server_id>/accept", pins.server_accept, name="server_accept"),
    path("servers/<int:server_id>/tools/<int:pin_id>", pins.server_detail, name="server_tool"),
    path("servers/<int:server_id>/tools/<int:pin_id>/forget", pins.server_forget, name="server_forget"),
    path("servers/skills", skills.skill_list, name="skill_list"),
    path("servers/skills/new", skills.skill_create, name="skill_create"),
    path("servers/skills/<int:skill_id>", skills.skill_edit, name="skill_edit"),
    path("servers/skills/<int:skill_id>/delete", skills.skill_delete, name="skill_delete"),
]
