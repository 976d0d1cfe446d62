// The price chart.
