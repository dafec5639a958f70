MODEL (name shop.last_order, kind INCREMENTAL_BY_UNIQUE_KEY (unique_key customer_id));

SELECT customer_id, MAX(order_id) AS order_id FROM shop.orders GROUP BY customer_id
