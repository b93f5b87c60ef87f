name: Ticket desk
default_verdict: allow
rules:
  - label: Only admins delete
    tool_name_glob: tickets.delete_ticket
    verdict: deny
    args_match:
      clauses:
        - not: {path: caller.role, op: eq, value: admin}

  - label: Own tickets only
    tool_name_glob: tickets.get_ticket
    verdict: deny
    message: That ticket is not one of this customer's.
    args_match:
      clauses:
        - not: {path: lookup.ticket_owner, op: eq, value_from: caller.customer_id}

  - label: Own list only
    tool_name_glob: tickets.list_tickets
    verdict: deny
    message: List this customer's tickets, by their customer_id.
    args_match:
      clauses:
        - not: {path: $.customer_id, op: eq, value_from: caller.customer_id}

  - label: Mask contact details
    tool_name_glob: tickets.*
    stage: result
    verdict: mask
    mask: {presets: [email, phone]}
