{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='month') }}

select month(order_date) as month, sum(amount) as revenue from {{ ref('valid_orders') }} group by all
