"""Entry point: `python app.py`, or `app:server` for a WSGI server."""

if __name__ == "__main__":
    from gpssm_ui.cli import main

    main()
else:
    from gpssm_ui.factory import create_app

    server = create_app().server
