from django.dispatch import Signal

# Sent with `member` and `actor`, in the transaction that removes the member, so that what they own goes with them.
member_leaving = Signal()
