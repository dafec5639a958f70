MODEL (
  name shop.raw_orders,
  kind SEED (path '../seeds/orders.csv'),
  columns (order_id INT, customer_id INT, order_date DATE, amount DECIMAL(9, 2), status TEXT)
);
