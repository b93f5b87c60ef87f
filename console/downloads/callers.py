from django.http import HttpResponse

from firewall.services.callers import files


def download(workspace_id: int) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="callers.csv"'}
    return HttpResponse(files.export(workspace_id), content_type="text/csv; charset=utf-8", headers=headers)
