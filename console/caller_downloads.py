from django.http import HttpResponse

from firewall.services import caller_files


def download(workspace_id: int) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="callers.csv"'}
    return HttpResponse(caller_files.export(workspace_id), content_type="text/csv; charset=utf-8", headers=headers)
