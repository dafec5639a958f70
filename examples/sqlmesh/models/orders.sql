MODEL (
  name shop.orders,
  kind INCREMENTAL_BY_TIME_RANGE (time_column order_date),
  audits (unique_values(columns := order_id))
);

SELECT order_id, customer_id, order_date, amount
FROM shop.raw_orders
WHERE order_date BETWEEN @start_date AND @end_date AND status <> 'cancelled'
