from django.contrib.auth import password_validation
from django.core.exceptions import ValidationError

from workspaces.models import User


def draft_account(email: str, password: str) -> User:
    try:
        password_validation.validate_password(password)
    except ValidationError as error:
        raise ValidationError({"password": error.messages}) from None
    return User.objects.draft(email, password)
