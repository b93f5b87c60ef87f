"""A policy as a file to save, for pages and the API."""

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from firewall.models import Policy
from firewall.services.policies.history import document_at
from firewall.services.policy_files import files
from workspaces.models import Membership


def download(policy: Policy, version: int | None, file_format: str, reader: Membership) -> HttpResponse:
    if file_format not in files.MEDIA_TYPES:
        raise ValidationError({"format": f"Use one of: {', '.join(files.MEDIA_TYPES)}."})
    document = document_at(policy, version or policy.version, reader)
    disposition = content_disposition_header(True, f"{slugify(policy.name) or 'policy'}.{file_format}")
    return HttpResponse(
        files.write_policy(document, file_format),
        content_type=f"{files.MEDIA_TYPES[file_format]}; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )
