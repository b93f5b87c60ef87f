from django.contrib.auth import password_validation
from django.core.exceptions import ValidationError

from workspaces.models import User


def create_account(email: str, password: str, *, is_staff: bool = False) -> User:
    try:
        password_validation.validate_password(password)
    except ValidationError as error:
        raise ValidationError({"password": error.messages}) from None
    return User.objects.create_user(email, password, is_staff=is_staff)
