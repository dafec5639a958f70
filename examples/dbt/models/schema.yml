models:
  - name: current_orders
    description: The latest state of each order.
    config:
      persist_docs: {relation: true, columns: true}
    columns:
      - name: order_id
        description: One row for each.
        data_tests: [unique, not_null]
