name: shop
profile: shop

flags:
  send_anonymous_usage_stats: false

seeds:
  shop:
    orders:
      +column_types: {amount: "decimal(9, 2)"}
