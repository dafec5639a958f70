MODEL (name shop.revenue, kind FULL);

SELECT customer_id, SUM(amount) AS revenue FROM shop.orders GROUP BY customer_id
